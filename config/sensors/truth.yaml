# Every measurement equals the truth.
enabled: false
