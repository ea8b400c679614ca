# Argo CD's health checks for the operator's kinds, as a patch:
#   kubectl patch -n argocd configmap argocd-cm --patch-file deploy/argocd/health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.etcd.database.coreos.com_EtcdCluster: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    local is = { Available = {}, Progressing = {}, Degraded = {} }
    for _, condition in ipairs(status.conditions or {}) do
      is[condition.type] = condition
    end
    local function health(word, condition)
      return { status = word, message = condition.message or condition.reason or "" }
    end

    -- Degraded fails a sync, so a member that the operator is bringing back, as in every rollout, does not count.
    if is.Degraded.status == "True" then
      local pause = obj.spec.size <= 2 or is.Progressing.reason == "Restoring"
      local away = is.Degraded.reason == "MemberDown" or (is.Degraded.reason == "NoQuorum" and pause)
      return health(away and is.Progressing.status == "True" and "Progressing" or "Degraded", is.Degraded)
    end
    if is.Progressing.reason == "Paused" or is.Progressing.reason == "Hibernated" then
      return health("Suspended", is.Progressing)
    end
    if is.Progressing.status == "True" then
      return health("Progressing", is.Progressing)
    end
    if is.Progressing.reason == "Standby" then
      return health("Healthy", is.Primary)
    end
    return health(is.Available.status == "True" and "Healthy" or "Progressing", is.Available)
  resource.customizations.health.etcd.database.coreos.com_EtcdBackup: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    local is = { Ready = {} }
    for _, condition in ipairs(status.conditions or {}) do
      is[condition.type] = condition
    end
    local function health(word, condition)
      return { status = word, message = condition.message or condition.reason or "" }
    end

    if is.Ready.reason == "Suspended" then
      return health("Suspended", is.Ready)
    end
    -- A backup that is synced together with its cluster has to wait for it.
    local early = { Pending = true, Standby = true, ClusterNotReady = status.lastSuccessDate == nil }
    for _, condition in ipairs({ is.Ready, is.Streaming }) do
      if condition.status ~= "True" then
        return health((condition.reason == nil or early[condition.reason]) and "Progressing" or "Degraded", condition)
      end
    end
    local rehearsal = obj.spec.verify and status.verification and status.verification.last
    if rehearsal and not rehearsal.succeeded then
      return { status = "Degraded", message = "The last rehearsal failed: " .. (rehearsal.reason or "") }
    end
    return health("Healthy", is.Ready)
  resource.customizations.health.etcd.database.coreos.com_EtcdRestore: |
    local status = obj.status or {}
    local message = status.reason or "Waiting for the operator"
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then
        message = condition.message or message
      end
    end

    if status.succeeded then
      return { status = "Healthy", message = status.phase and message or "Restored" }
    end
    return { status = (status.reason or "") ~= "" and "Degraded" or "Progressing", message = message }
  resource.customizations.health.etcd.database.coreos.com_EtcdUser: |
    local status = obj.status or {}
    local ready = (status.conditions or {})[1]
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator" }
    end

    -- A user that is synced together with its cluster has to wait for it.
    local words = { Granted = "Healthy", Granting = "Progressing", ClusterNotReady = "Progressing" }
    return { status = words[ready.reason] or "Degraded", message = ready.message }
