"""`python -m foldin`."""

from foldin.cli import main

if __name__ == "__main__":
    main()
