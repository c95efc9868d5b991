#!/usr/bin/env python
from cmp.cli import main

if __name__ == "__main__":
    main()
