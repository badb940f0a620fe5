"""Every limit on input, and the checks of arguments."""
