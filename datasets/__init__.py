"""Sample prices and screenshots."""
