"""`python -m insulscope`."""

from insulscope.cli import main

raise SystemExit(main())
