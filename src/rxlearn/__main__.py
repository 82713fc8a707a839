"""`python -m rxlearn`."""

from rxlearn.cli import main

raise SystemExit(main())
