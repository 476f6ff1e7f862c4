"""From files to a frozen `Scene`, checked for form."""
