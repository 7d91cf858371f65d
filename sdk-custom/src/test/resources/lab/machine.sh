#!/bin/sh
# What a playbook does to a machine of the lab: machine.sh VERB NAME [VERSION [etcd]]. It runs over SSH.
set -e
lab=$(dirname "$0")
verb=$1 name=$2 version=$3
home=$lab/machines/$name
kubectl() { "$lab/kubectl" --kubeconfig "$lab/admin.conf" --cache-dir "$lab/cache" "$@"; }

echo "$verb $name" >>"$lab/log"
while test -e "$home/hold"; do sleep 0.1; done
if test -e "$home/fail"; then cat "$home/fail" >&2; exit 1; fi
if test -e "$home/idle"; then exit 0; fi

case $verb in
install)
  touch "$home/etc/kubelet.conf"
  if test "$4" = etcd; then mkdir -p "$home/etcd/member"; fi
  cp "$lab/admin.conf" "$home/etc/admin.conf"
  # Too little memory for a playbook's Job, which has a node of its own.
  kubectl create --raw /api/v1/nodes -f - >/dev/null 2>&1 <<NODE || kubectl get --raw "/api/v1/nodes/$name" >/dev/null
{"metadata": {"name": "$name", "labels": {"kubernetes.io/hostname": "$name", "lab": "machine"}},
 "status": {"nodeInfo": {"kubeletVersion": "v$version"}, "capacity": {"cpu": "8", "memory": "500Mi", "pods": "110"}}}
NODE
  ;;
upgrade)
  kubectl patch node "$name" --subresource status -p "{\"status\": {\"nodeInfo\": {\"kubeletVersion\": \"v$version\"}}}"
  ;;
wipe)
  rm -rf "$home/etc/kubelet.conf" "$home/etc/admin.conf" "$home/etcd/member"
  ;;
unregister)
  kubectl delete node "$name" --ignore-not-found --wait=false
  ;;
esac
