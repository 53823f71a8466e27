"""The same as `chatbot serve`, with the same options."""

import sys

from chatbot.cli.main import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
