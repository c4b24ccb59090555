# Lets the services fetch the keys of GitHub's or GitLab's OIDC issuer. Apply this to the namespace.
# For a forge at a private address, put that address in place of the block.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: oidc
spec:
  podSelector:
    matchLabels: {role: service}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}]
