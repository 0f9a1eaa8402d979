# SPDX-License-Identifier: GPL-2.0
# promtool test rules gpuio.rules.test.yml
rule_files: [gpuio.rules.yml]
evaluation_interval: 1m

tests:
  - name: only a share that was high and is known can drop
    interval: 1m
    input_series:
      - {series: 'gpuio_fastpath_share_ratio{instance="drops"}', values: 1x10 0.25x20}
      - {series: 'gpuio_fastpath_share_ratio{instance="never"}', values: 0x30}
      - {series: 'gpuio_fastpath_share_ratio{instance="goes-idle"}', values: 1x10 stale}
      - {series: 'gpuio_fastpath_share_ratio{instance="dips"}', values: 1x19 0.5x2 1x9}
    alert_rule_test:
      - {eval_time: 14m, alertname: GpuioFastpathShareDropped}
      - eval_time: 25m
        alertname: GpuioFastpathShareDropped
        exp_alerts:
          - exp_labels: {instance: drops, severity: warning}
            exp_annotations:
              summary: Only 25% of GPU I/O on drops is known to take the fastpath
              description: Run gpuio-getstats --all there for the processes and the reasons.

  - name: a fallback that rises behind much bypass alerts
    interval: 1m
    input_series:
      - {series: 'gpuio_fallback_share_ratio{instance="a"}', values: 0x10 0.75x20}
      - {series: 'gpuio_fastpath_share_ratio{instance="a"}', values: 0.09x10 0.02x20}
      - {series: 'gpuio_fallback_share_ratio{instance="never"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: GpuioFastpathShareDropped}
      - eval_time: 25m
        alertname: GpuioFallbackRose
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: 75% of the libraries' I/O on a falls back
              description: Run gpuio-getstats --all there for the processes and the reasons.

  - name: one failure alerts for a while, and one from before the exporter's start does not
    interval: 1m
    input_series:
      - {series: 'gpuio_failed_operations{instance="a"}', values: 0x3 1x4 0x20}
      - {series: 'gpuio_failed_operations{instance="restarts"}', values: 0x5 7 0x20}
    alert_rule_test:
      - eval_time: 6m
        alertname: GpuioErrors
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Reads or writes of GPU programs fail on a
              description: >-
                gpuio_route_errors_total and gpuio_bypass_errors_total have the device and the
                errno.
      - {eval_time: 20m, alertname: GpuioErrors}

  - name: a transfer or a call hangs
    interval: 1m
    input_series:
      - series: gpuio_oldest_operation_age_seconds{instance="a",gpu="gpu0",path="fastpath"}
        values: 0+60x3 0x5
      - series: gpuio_library_oldest_call_age_seconds{instance="a",gpu="gpu1",kind="call"}
        values: 0x3 60+60x5
    alert_rule_test:
      - {eval_time: 2m, alertname: GpuioTransferHung}
      - eval_time: 3m
        alertname: GpuioTransferHung
        exp_alerts:
          - exp_labels: {instance: a, gpu: gpu0, severity: critical}
            exp_annotations:
              summary: A transfer of gpu0 on a has been in flight for 3m 0s
              description: &hung Look for a failing drive or file server in the kernel's log.
      - eval_time: 7m
        alertname: GpuioTransferHung
        exp_alerts:
          - exp_labels: {instance: a, gpu: gpu1, severity: critical}
            exp_annotations:
              summary: A transfer of gpu1 on a has been in flight for 4m 0s
              description: *hung

  - name: lost events alert, and lost exit records do not
    interval: 1m
    input_series:
      - {series: 'gpuio_lost_events_total{instance="a",kind="probes"}', values: 0x4 3x25}
      - {series: 'gpuio_lost_events_total{instance="a",kind="records"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 6m
        alertname: GpuioEventsLost
        exp_alerts:
          - exp_labels: {instance: a, kind: probes, severity: warning}
            exp_annotations:
              summary: gpuio_acct on a lost events (probes)
              description: Its totals may be too low. Run gpuio-getstats --check there.
      - {eval_time: 20m, alertname: GpuioEventsLost}

  - name: a failed source alerts, and an idle one does not
    interval: 1m
    input_series:
      - {series: 'gpuio_source_state{instance="a",source="nvfs",state="failed"}', values: 1x10}
      - {series: 'gpuio_source_state{instance="a",source="ais",state="failed"}', values: 0x10}
      - {series: 'gpuio_source_state{instance="a",source="ais",state="idle"}', values: 1x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: GpuioSourceFailed
        exp_alerts:
          - exp_labels: {instance: a, source: nvfs, state: failed, severity: warning}
            exp_annotations:
              summary: The nvfs source on a cannot count
              description: Run gpuio-getstats --check there for the cause.

  - name: a missing module alerts, and a reload does not
    interval: 1m
    input_series:
      - {series: 'gpuio_up{instance="missing"}', values: 0x15}
      - {series: 'gpuio_up{instance="reloads"}', values: 1x8 0x3 1x3}
    alert_rule_test:
      - eval_time: 11m
        alertname: GpuioModuleDown
        exp_alerts:
          - exp_labels: {instance: missing, severity: warning}
            exp_annotations:
              summary: gpuio_acct does not answer on missing
              description: Run modprobe gpuio_acct there. If that fails, see dkms status.

  - name: an unwatched library alerts while it is in use
    interval: 1m
    input_series:
      - series: gpuio_gap_age_seconds{instance="a",path="fallback",cause="unnamed-library"}
        values: 0x9 60+60x9
      - series: gpuio_gap_age_seconds{instance="brief",path="fallback",cause="unnamed-library"}
        values: 10+60x19
      - series: gpuio_gap_age_seconds{instance="default",path="call",cause="unwatched-library"}
        values: 0x19
    alert_rule_test:
      - eval_time: 8m
        alertname: GpuioLibraryUnwatched
        exp_alerts:
          - exp_labels: {instance: a, path: fallback, cause: unnamed-library, severity: warning}
            exp_annotations:
              summary: A job on a uses a library that is not watched
              description: >-
                Its fallback counts as bypass. Run gpuio-getstats --attach there.
      - {eval_time: 11m, alertname: GpuioLibraryUnwatched}
