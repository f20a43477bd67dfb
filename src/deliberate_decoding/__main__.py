import sys

from deliberate_decoding.cli.main import main

sys.exit(main())
