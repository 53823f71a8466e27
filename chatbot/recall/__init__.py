"""The first stage: find candidates with FAISS and lexical matches."""
