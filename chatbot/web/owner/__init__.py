"""The owner's pages and API. The gate has checked the caller before any of these routes runs."""
