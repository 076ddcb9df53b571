//! The API tier: a real etcd, API server and controller manager, with made-up nodes. It needs no root.
//!
//! No container runs here. Stand-ins write what a kubelet and the operator would write, so a test of this tier
//! proves what gpubundle does to a cluster's objects, and never that a pod works.

#[allow(dead_code)]
pub mod audit;
pub mod client;
mod kubelet;
mod operator;
pub mod site;

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};

use super::registry::certificate;
use super::{Folder, Run, Running, command, eventually, gpubundle, text};
use client::{Client, KUBELET_AGENT, OPERATOR_AGENT, TOKEN};

pub const KERNEL: &str = "6.8.0-40-generic";
/// The stand-in kubelet leaves alone a pod with this label, or on a node with it. The test then writes its status.
pub const MANUAL: &str = "test.example/manual";
const CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount,root-ca-cert-publisher,deployment,replicaset,daemonset,job,disruption";

pub struct Api {
    pub client: Client,
    pub kubeconfig: String,
    programs: String,
    server_flags: Vec<String>,
    kubelet_port: u16,
    has_ended: Arc<AtomicBool>,
    server: Option<Running>,
    helpers: Vec<Running>,
    folder: Folder,
}

/// How a cluster differs from the usual one.
#[derive(Default)]
struct Options {
    /// The folder of Kubernetes' programs, with its last slash. When it is empty, they come from PATH.
    programs: String,
    is_audited: bool,
}

/// Each cluster has a loopback address of its own, so that no other test takes a port before its server does.
fn own_address() -> Ipv4Addr {
    static COUNT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high | 0x80, low, COUNT.fetch_add(1, Relaxed))
}

impl Api {
    /// A cluster with no node.
    pub fn start() -> Self {
        Self::start_with(Options::default())
    }

    /// The same with an audit log, for `mark` and `writes_since`.
    #[allow(dead_code)]
    pub fn start_audited() -> Self {
        Self::start_with(Options {
            is_audited: true,
            ..Options::default()
        })
    }

    /// The same on Kubernetes 1.23.
    pub fn start_old() -> Self {
        let folder =
            std::env::var("GPUBUNDLE_TEST_OLD_KUBERNETES").expect("`tests/run` provides it");
        Self::start_with(Options {
            programs: folder + "/",
            ..Options::default()
        })
    }

    fn start_with(options: Options) -> Self {
        let folder = Folder::new();
        let address = own_address();
        let listeners = [(); 3].map(|()| TcpListener::bind((address, 0)).unwrap());
        let [etcd, peer, server] = listeners.map(|listener| listener.local_addr().unwrap());
        certificate(
            &folder,
            "api",
            &["-addext", &format!("subjectAltName=IP:{address}")],
        );
        folder.write(
            "tokens.csv",
            format!("{TOKEN},admin,admin,system:masters\n"),
        );
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": format!("https://{server}"), "certificate-authority": folder.path("api.crt")}}],
            "users": [{"name": "admin", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        });
        let server_flags = format!(
            "--etcd-servers=http://{etcd} --bind-address={address} --advertise-address={address} --secure-port={} \
             --endpoint-reconciler-type=none --allow-privileged --tls-cert-file=api.crt --tls-private-key-file=api.key \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=test \
             --service-account-key-file=api.crt --service-account-signing-key-file=api.key \
             --service-cluster-ip-range=10.96.0.0/16 --kubelet-preferred-address-types=InternalIP \
             --disable-admission-plugins=TaintNodesByCondition",
            server.port()
        );
        let client = Client::new(format!("https://{server}"));
        let has_ended = Arc::new(AtomicBool::new(false));
        let mut api = Self {
            kubelet_port: kubelet::serve_logs(client.clone(), &folder, has_ended.clone()),
            kubeconfig: folder.write("kubeconfig", kubeconfig.to_string()),
            server_flags: server_flags.split(' ').map(String::from).collect(),
            server: None,
            helpers: Vec::new(),
            client,
            programs: options.programs,
            has_ended,
            folder,
        };
        if options.is_audited {
            api.server_flags.extend(audit::configure(&api.folder));
        }
        let etcd_flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd} \
             --listen-peer-urls=http://{peer}"
        );
        api.helpers
            .push(api.program("etcd").args(etcd_flags.split(' ')).start());
        api.start_server();
        let controller_flags = format!(
            "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --root-ca-file=api.crt \
             --controllers={CONTROLLERS} --kube-api-qps=200 --kube-api-burst=400"
        );
        let controllers = format!("{}kube-controller-manager", api.programs);
        api.helpers.push(
            api.program(&controllers)
                .args(controller_flags.split(' '))
                .start(),
        );
        api.start_stand_ins();
        eventually(|| {
            api.client
                .get("/api/v1/namespaces/default/serviceaccounts/default")
                .ok()
        });
        api
    }

    fn program(&self, program: &str) -> Command {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.folder.path("log"))
            .unwrap();
        let mut command = command(program);
        command
            .current_dir(self.folder.path(""))
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        command
    }

    fn start_stand_ins(&self) {
        let client = self.client.clone();
        let as_operator = client.named(OPERATOR_AGENT);
        let as_kubelet = client.named(KUBELET_AGENT);
        let has_ended = self.has_ended.clone();
        std::thread::spawn(move || {
            let mut handled = None;
            while !has_ended.load(Relaxed) {
                // A round lists many objects, so it runs only after something has changed.
                let revision = client.revision();
                if revision != handled {
                    // A conflict or an outage ends one round, and the next one starts afresh.
                    drop(operator::reconcile(&as_operator));
                    drop(kubelet::run_pods(&as_kubelet));
                    handled = revision;
                }
                std::thread::sleep(Duration::from_millis(400));
            }
        });
    }

    pub fn start_server(&mut self) {
        let mut server = self
            .program(&format!("{}kube-apiserver", self.programs))
            .args(&self.server_flags)
            .start();
        eventually(|| {
            assert!(
                server.0.try_wait().unwrap().is_none(),
                "{}",
                text(self.folder.path("log"))
            );
            std::thread::sleep(Duration::from_millis(200));
            self.client.get("/readyz").ok()
        });
        self.server = Some(server);
    }

    /// An outage, until `start_server`.
    pub fn stop_server(&mut self) {
        self.server = None;
    }

    /// Returns the present end of the audit log.
    #[allow(dead_code)]
    pub fn mark(&self) -> audit::Mark {
        audit::mark(&self.folder)
    }

    /// Returns everyone's writes since `mark`, in the order in which the server got them.
    #[allow(dead_code)]
    pub fn writes_since(&self, mark: audit::Mark) -> Vec<audit::Write> {
        audit::writes_since(&self.folder, mark)
    }

    /// A Ready Ubuntu node that the h20 profile covers.
    pub fn add_node(&self, name: &str, gpus: u32) {
        let mut resources = json!({"pods": "110", "cpu": "64", "memory": "512Gi"});
        if gpus > 0 {
            resources["nvidia.com/gpu"] = gpus.to_string().into();
        }
        let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        let status = json!({
            "capacity": resources, "allocatable": resources,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet_port}},
            "nodeInfo": {
                "architecture": "amd64", "operatingSystem": "linux", "osImage": "Ubuntu 22.04.4 LTS", "kernelVersion": KERNEL,
                "kubeletVersion": "v1.31.2", "containerRuntimeVersion": "containerd://1.7.23",
            },
        });
        let node = json!({"metadata": {"name": name, "labels": labels}, "status": status});
        self.client.create("/api/v1/nodes", &node).unwrap();
    }

    /// New pods on this node stay pending, until `resume`.
    pub fn stall(&self, node: &str) {
        self.kubectl(&format!("label --overwrite node {node} {MANUAL}=true"))
            .ok();
    }

    pub fn resume(&self, node: &str) {
        self.kubectl(&format!("label node {node} {MANUAL}-")).ok();
    }

    pub fn node(&self, name: &str) -> Value {
        self.client.get(&format!("/api/v1/nodes/{name}")).unwrap()
    }

    pub fn label_of(&self, node: &str, key: &str) -> Value {
        self.node(node)["metadata"]["labels"][key].take()
    }

    pub fn is_cordoned(&self, node: &str) -> bool {
        self.node(node)["spec"]["unschedulable"] == true
    }

    pub fn gpubundle(&self, arguments: &[&str]) -> Command {
        let mut command = gpubundle(arguments);
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    /// `arguments` are separated by spaces.
    pub fn kubectl(&self, arguments: &str) -> Command {
        let mut command = command(format!("{}kubectl", self.programs));
        command
            .args(arguments.split(' '))
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", self.folder.path(""));
        command
    }

    pub fn helm(&self, arguments: &[&str]) -> Command {
        let mut command = command("helm");
        command
            .args(arguments)
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", self.folder.path(""));
        command
    }

    pub fn apply(&self, object: &Value) {
        self.kubectl("apply -f -")
            .feed(&object.to_string())
            .exits(0);
    }

    /// Whether the object exists, and is not on its way out.
    pub fn has(&self, path: &str) -> bool {
        self.client
            .get(path)
            .is_ok_and(|object| object["metadata"]["deletionTimestamp"].is_null())
    }

    /// A user's pod with no controller, running on `node`. Gives its path.
    pub fn add_pod(&self, namespace: &str, name: &str, node: &str, gpus: u32) -> String {
        let container = json!({"name": "a", "image": "job.example/a:1", "resources": {"limits": {"nvidia.com/gpu": gpus}}});
        let pod = json!({"metadata": {"name": name, "labels": {"job": name}}, "spec": {"nodeName": node, "containers": [container]}});
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        // A new namespace takes no pod until it has its service account.
        eventually(|| {
            self.client
                .get(&format!(
                    "/api/v1/namespaces/{namespace}/serviceaccounts/default"
                ))
                .ok()
        });
        self.client.create(&pods, &pod).unwrap();
        let path = format!("{pods}/{name}");
        eventually(|| {
            self.client
                .get(&path)
                .ok()
                .filter(|pod| pod["status"]["phase"] == "Running")
        });
        path
    }
}

/// Someone else's DaemonSet, for the default namespace.
pub fn daemon_set(name: &str, image: &str, node_selector: Value) -> Value {
    let pod = json!({"nodeSelector": node_selector, "containers": [{"name": "a", "image": image}]});
    let labels = json!({"app": name});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": spec})
}

/// Refuses this operation on this resource, unless `expression` holds.
pub fn admission_policy(operation: &str, resource: &str, expression: &str) -> Value {
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    let binding = json!({"policyName": "strict", "validationActions": ["Deny"]});
    let items = [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)].map(|(kind, spec)| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "strict"}, "spec": spec})
    });
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

impl Drop for Api {
    fn drop(&mut self) {
        self.has_ended.store(true, Relaxed);
        if std::thread::panicking() {
            eprintln!(
                "{}",
                self.kubectl("get pods,nodes -A -o wide --show-labels")
                    .run()
                    .stdout
            );
        }
    }
}
