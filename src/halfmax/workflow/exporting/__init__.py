"""Results as files for other programs. docs/exchange.md describes each."""
