# What no rule and no inert row claims, so that a change to it is unknown. When the type table
# gains a field or a kind, give it a rule or a row, or add it here.
Endpoints: subsets (deletion)
Event: involvedObject reason message source firstTimestamp lastTimestamp count type eventTime series
  action related reportingComponent reportingInstance reportingController regarding note
  deprecatedSource deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedCount
Namespace: spec.finalizers (deletion)
Node: spec.podCIDR spec.podCIDRs spec.providerID spec.configSource spec.externalID
PersistentVolumeClaim: spec.accessModes spec.selector spec.resources.limits spec.volumeName
  spec.storageClassName spec.volumeMode spec.dataSource spec.dataSourceRef
  spec.volumeAttributesClassName (deletion)
PersistentVolume: spec.capacity spec.gcePersistentDisk spec.awsElasticBlockStore spec.hostPath
  spec.glusterfs spec.nfs spec.rbd spec.iscsi spec.cinder spec.cephfs spec.fc spec.flocker
  spec.flexVolume spec.azureFile spec.vsphereVolume spec.quobyte spec.azureDisk
  spec.photonPersistentDisk spec.portworxVolume spec.scaleIO spec.local spec.storageos spec.csi
  spec.accessModes spec.claimRef spec.persistentVolumeReclaimPolicy spec.storageClassName
  spec.mountOptions spec.volumeMode spec.nodeAffinity spec.volumeAttributesClassName (deletion)
PodTemplate: (deletion)
ReplicationController: spec.selector
Secret: type
ServiceAccount: imagePullSecrets
Service: spec.loadBalancerIP spec.loadBalancerSourceRanges spec.externalName
  spec.publishNotReadyAddresses spec.ipFamilies spec.ipFamilyPolicy spec.loadBalancerClass
  spec.internalTrafficPolicy
APIService: spec.group spec.version spec.insecureSkipTLSVerify spec.caBundle (deletion)
ControllerRevision: data revision
DaemonSet: spec.selector
Deployment: spec.selector
ReplicaSet: spec.selector
StatefulSet: spec.selector spec.serviceName spec.podManagementPolicy
Job: spec.completions spec.podFailurePolicy spec.successPolicy spec.backoffLimit
  spec.backoffLimitPerIndex spec.maxFailedIndexes spec.selector spec.manualSelector
  spec.completionMode spec.managedBy
CertificateSigningRequest: spec.request spec.signerName spec.expirationSeconds spec.usages
  spec.username spec.uid spec.groups spec.extra (creation) (deletion)
IngressClass: spec.controller spec.parameters
Ingress: spec.ingressClassName
IPAddress: spec.parentRef (creation) (deletion)
ServiceCIDR: spec.cidrs (creation) (deletion)
CSIDriver: spec.attachRequired spec.podInfoOnMount spec.volumeLifecycleModes spec.storageCapacity
  spec.fsGroupPolicy spec.tokenRequests spec.requiresRepublish spec.seLinuxMount
  spec.nodeAllocatableUpdatePeriodSeconds spec.serviceAccountTokenInSecrets
  spec.preventPodSchedulingIfMissing (creation) (deletion)
CSINode: spec.drivers (creation) (deletion)
CSIStorageCapacity: nodeTopology storageClassName capacity maximumVolumeSize (creation) (deletion)
StorageClass: provisioner parameters reclaimPolicy volumeBindingMode
VolumeAttachment: spec.attacher spec.source spec.nodeName (creation) (deletion)
VolumeAttributesClass: driverName parameters (creation) (deletion)
CustomResourceDefinition: spec.group spec.names.plural spec.names.kind spec.scope (deletion)
PriorityClass: value globalDefault preemptionPolicy
RuntimeClass: handler overhead scheduling
EndpointSlice: addressType endpoints ports (deletion)
DeviceClass: spec.selectors spec.config spec.extendedResourceName (creation) (deletion)
ResourceClaim: spec.devices (creation) (deletion)
ResourceClaimTemplate: spec.metadata spec.spec (creation) (deletion)
ResourceSlice: spec.driver spec.pool spec.nodeName spec.nodeSelector spec.allNodes spec.devices
  spec.perDeviceNodeSelection spec.sharedCounters (creation) (deletion)
FlowSchema: spec.priorityLevelConfiguration spec.matchingPrecedence spec.distinguisherMethod
  spec.rules (creation) (deletion)
PriorityLevelConfiguration: spec.type spec.limited spec.exempt (creation) (deletion)
