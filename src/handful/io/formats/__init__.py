"""One reader a format. Each takes a Source and a Request, and yields Raw tables."""
