# SPDX-License-Identifier: GPL-2.0
groups:
  - name: gpuio
    rules:
      # The exporter judges the last five minutes. A share exists only while it is measured.
      - record: instance:gpuio_fastpath_share:ratio_rate5m
        expr: gpuio_fastpath_share_ratio

      # Machines that have not used the fastpath for a day have nothing to drop from.
      - alert: GpuioFastpathShareDropped
        expr: |
          gpuio_fastpath_share_ratio < 0.9
          and max_over_time(gpuio_fastpath_share_ratio[1d]) >= 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Only {{ $value | humanizePercentage }} of GPU I/O on {{ $labels.instance }}
            is known to take the fastpath
          description: Run gpuio-getstats --all there for the processes and the reasons.

      # On a machine whose jobs mostly bypass the libraries, the share above is never high.
      - alert: GpuioFallbackRose
        expr: |
          gpuio_fallback_share_ratio > 0.1
          and min_over_time(gpuio_fallback_share_ratio[1d]) <= 0.1
          unless max_over_time(gpuio_fastpath_share_ratio[1d]) >= 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the libraries' I/O on {{ $labels.instance }}
            falls back
          description: Run gpuio-getstats --all there for the processes and the reasons.

      # The wait passes over a new exporter's first page, which is on all since the module's load.
      - alert: GpuioErrors
        expr: gpuio_failed_operations > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Reads or writes of GPU programs fail on {{ $labels.instance }}
          description: >-
            gpuio_route_errors_total and gpuio_bypass_errors_total have the device and the errno.

      - alert: GpuioTransferHung
        expr: |
          max by (job, instance, gpu) (
            gpuio_oldest_operation_age_seconds or gpuio_library_oldest_call_age_seconds
            or gpuio_bypass_oldest_operation_age_seconds
          ) > 120
        labels:
          severity: critical
        annotations:
          summary: >-
            A transfer of {{ $labels.gpu }} on {{ $labels.instance }} has been in flight for
            {{ $value | humanizeDuration }}
          description: Look for a failing drive or file server in the kernel's log.

      # A listener that misses exit records spoils no counter.
      - alert: GpuioEventsLost
        expr: increase(gpuio_lost_events_total{kind!="records"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: gpuio_acct on {{ $labels.instance }} lost events ({{ $labels.kind }})
          description: Its totals may be too low. Run gpuio-getstats --check there.

      - alert: GpuioSourceFailed
        expr: gpuio_source_state{state="failed"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.source }} source on {{ $labels.instance }} cannot count
          description: Run gpuio-getstats --check there for the cause.

      # Only a library that is linked statically or renamed needs probes for its bytes.
      - alert: GpuioLibraryUnwatched
        expr: gpuio_gap_age_seconds{path="fallback",cause="unnamed-library"} < 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A job on {{ $labels.instance }} uses a library that is not watched
          description: Its fallback counts as bypass. Run gpuio-getstats --attach there.

      - alert: GpuioModuleDown
        expr: gpuio_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: gpuio_acct does not answer on {{ $labels.instance }}
          description: Run modprobe gpuio_acct there. If that fails, see dkms status.
