"""The kiosk screen and the operator's console."""
