# SPDX-License-Identifier: GPL-2.0
# Places probes in the libraries that pods bring along, for the counters of calls:
#	kubectl -n gpuio patch daemonset gpuio-follow --patch-file probes.patch.yaml
spec:
  template:
    spec:
      hostPID: true
      containers:
        - name: follow
          command: [gpuio-getstats, --follow]
          securityContext:
            # The runtime's AppArmor or SELinux profile would hide other containers' mappings.
            privileged: true
