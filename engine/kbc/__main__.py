from kbc.cli.main import main

raise SystemExit(main())
