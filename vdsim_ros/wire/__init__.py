"""VDS1, JSON and NMEA bytes, and the UDP endpoint that `realtime` and the bridges share."""
