"""The second stage: rerank with IMN, weigh the evidence and decide."""
