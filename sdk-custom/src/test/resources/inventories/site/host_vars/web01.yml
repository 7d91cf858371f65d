ansible_host: 127.0.0.21
ip: 10.0.0.21
