"""Self-contained HTML pages: one shell and stylesheet, with every value escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from insulscope import __version__


def render(package: str, template: str, **context: object) -> str:
    """Fill a template from the package's `templates` folder. It may extend `page.html`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("insulscope.plots")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(version=__version__, **context)
