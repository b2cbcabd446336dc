"""`python -m vkrun` is `vkrun`."""

from vkrun.cli.app import main

if __name__ == "__main__":
    main()
