"""The web server: the visitors' chat page, the owner's pages and the HTTP API, all behind one gate."""
