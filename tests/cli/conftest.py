from tests.service.conftest import crew, hire  # noqa: F401
from tests.sources.conftest import attach, home  # noqa: F401
