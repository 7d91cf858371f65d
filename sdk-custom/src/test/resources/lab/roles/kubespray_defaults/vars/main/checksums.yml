kubelet_checksums:
  amd64:
    1.34.3: none
    1.34.1: none
    1.33.7: none
    1.32.11: none
