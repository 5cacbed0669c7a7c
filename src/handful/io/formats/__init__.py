"""The readers of files. Each takes a Source and a Request, and yields Raw tables."""
