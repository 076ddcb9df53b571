//! A stand-in for the scheduler and the kubelets. It runs nothing: each pod is reported as having gone well.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::client::{Client, name};
use super::{MANUAL, NEEDS_LINKS};
use crate::support::Folder;

/// A pod's annotation that holds the log which its kubelet gives.
const LOG: &str = "test.example/log";

pub fn has_gpus(node: &Value) -> bool {
    !node["status"]["capacity"]["nvidia.com/gpu"].is_null()
}

fn is_manual(object: &Value) -> bool {
    !object["metadata"]["labels"][MANUAL].is_null()
}

/// The node that the pod has or asks for, or else the first.
fn place<'a>(pod: &Value, nodes: &'a [Value]) -> Option<&'a Value> {
    let affinity =
        &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let asked = affinity["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str();
    let wanted = pod["spec"]["nodeName"].as_str().or(asked);
    nodes
        .iter()
        .find(|node| wanted.is_none_or(|wanted| wanted == name(node)))
}

fn status(pod: &Value, node: &Value) -> Value {
    let container = &pod["spec"]["containers"][0];
    let mut report = json!({"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0});
    if pod["spec"]["restartPolicy"] == "Always" {
        report["ready"] = true.into();
        report["state"] = json!({"running": {}});
        return json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [report]});
    }
    // Our probe answers through its termination message.
    let gpus = if has_gpus(node) {
        vec!["2329"]
    } else {
        Vec::new()
    };
    let host = json!({"kernel": node["status"]["nodeInfo"]["kernelVersion"], "gpus": gpus, "secure_boot": false});
    report["ready"] = false.into();
    report["state"] =
        json!({"terminated": {"exitCode": 0, "reason": "Completed", "message": host.to_string()}});
    json!({"phase": "Succeeded", "containerStatuses": [report]})
}

pub fn run_pods(client: &Client) -> Result<(), String> {
    let nodes = client.list("/api/v1/nodes")?;
    for pod in client.list("/api/v1/pods")? {
        let Some(node) = place(&pod, &nodes) else {
            continue;
        };
        let path = format!(
            "/api/v1/namespaces/{}/pods/{}",
            pod["metadata"]["namespace"].as_str().unwrap(),
            name(&pod)
        );
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            client.delete_at_once(&path)?;
            continue;
        }
        if is_manual(&pod) || is_manual(node) || pod["status"]["phase"] != "Pending" {
            continue;
        }
        if pod["spec"]["nodeName"].is_null() {
            let binding = json!({"metadata": {"name": name(&pod)}, "target": {"kind": "Node", "name": name(node)}});
            client.create(&format!("{path}/binding"), &binding)?;
        }
        client.patch(
            &format!("{path}/status"),
            &json!({"status": status(&pod, node)}),
        )?;
    }
    Ok(())
}

fn log(client: &Client, request: &str) -> Option<String> {
    let mut segments = request.split_once("/containerLogs/")?.1.split('/');
    let pod = client
        .get(&format!(
            "/api/v1/namespaces/{}/pods/{}",
            segments.next()?,
            segments.next()?
        ))
        .ok()?;
    if let Some(log) = pod["metadata"]["annotations"][LOG].as_str() {
        return Some(log.into());
    }
    if !pod["spec"]["containers"][0]["image"]
        .as_str()?
        .contains("cuda-sample")
    {
        return None;
    }
    let node = client
        .get(&format!(
            "/api/v1/nodes/{}",
            pod["spec"]["nodeName"].as_str()?
        ))
        .ok()?;
    let links = "/apis/apps/v1/namespaces/gpu-operator/daemonsets/gpubundle-dev-links";
    if !node["metadata"]["labels"][NEEDS_LINKS].is_null() && client.get(links).is_err() {
        return Some("stat /dev/nvidiactl: no such file or directory\n".into());
    }
    Some("Test PASSED\n".into())
}

/// Answers the API server's requests for logs, and gives the port.
pub fn serve_logs(client: Client, folder: &Folder, has_ended: Arc<AtomicBool>) -> u16 {
    let chain = vec![CertificateDer::from_pem_file(folder.path("api.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path("api.key")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = Arc::new(
        builder
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        while !has_ended.load(Relaxed) {
            let Ok((socket, _)) = listener.accept() else {
                std::thread::sleep(Duration::from_millis(50));
                continue;
            };
            let mut stream = rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                socket,
            );
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let body = log(&client, &request).unwrap_or_default();
            drop(write!(
                stream,
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
                body.len()
            ));
            drop(stream.flush());
        }
    });
    port
}
