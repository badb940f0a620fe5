"""The commands, by topic. They use only the public names of forestql."""
