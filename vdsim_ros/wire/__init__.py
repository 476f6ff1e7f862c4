"""The UDP codecs, and the endpoint that `realtime` and the bridges share."""
