"""`python -m bitprint`."""

from bitprint.cli import main

if __name__ == "__main__":
    main()
