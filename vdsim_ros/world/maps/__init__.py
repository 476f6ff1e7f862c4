"""A scene's world as the maps that localisers need."""
