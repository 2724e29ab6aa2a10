"""The harness's results for people: tables for the terminal, and a page with plots."""
