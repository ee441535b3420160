"""Other libraries' arrays, DLPack, and text files."""
