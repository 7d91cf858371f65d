version: 2.30.0
