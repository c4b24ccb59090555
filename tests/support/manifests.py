"""A container's variables and files, worked out from manifests as the kubelet would."""

import base64
import re


class Pod:
    """One of a pod's containers, with what the pod gives it."""

    def __init__(self, template, container, objects):
        self.labels, self.spec, self._objects = template["metadata"]["labels"], template["spec"], objects
        self.container = container

    @property
    def variables(self):
        found = {}
        for source in self.container.get("envFrom", []):
            if "configMapRef" in source:
                found |= self._data("ConfigMap", source["configMapRef"]["name"])
            elif not source["secretRef"].get("optional"):
                found |= self._data("Secret", source["secretRef"]["name"])
        for each in self.container.get("env", []):
            if "value" in each:
                found[each["name"]] = re.sub(r"\$\((\w+)\)", lambda name: found[name[1]], each["value"])
            else:
                reference = each["valueFrom"]["secretKeyRef"]
                found[each["name"]] = self._data("Secret", reference["name"])[reference["key"]]
        return found

    @property
    def files(self):
        """The text of each mounted file, by path."""
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        found = {}
        for mount in self.container["volumeMounts"]:
            volume = volumes.get(mount["name"], {})  # or a StatefulSet's claim
            for source in volume.get("projected", {}).get("sources", [volume]):
                data = {}
                if "configMap" in source:
                    data = self._data("ConfigMap", source["configMap"]["name"])
                elif "secret" in source:
                    data = self._data("Secret", source["secret"]["secretName"])
                found |= {f"{mount['mountPath']}/{name}": text for name, text in data.items()}
        return found

    def is_selected_by(self, selector):
        return selector.get("matchLabels", {}).items() <= self.labels.items()

    def _data(self, kind, name):
        data = self._objects[kind, name]["data"]
        return (
            {key: base64.b64decode(text).decode() for key, text in data.items()} if kind == "Secret" else data
        )
