use serde_json::json;

use crate::sandbox::*;

/// An Enterprise host with 250 entries of 1 MB. Number 0 was used last, 1 is in another format,
/// 2 is another action's, 3 to 5 are one job's compiler caches, and from 200 on they are years old.
fn github() -> (Sandbox, Server) {
    let server = Server::new(|request| {
        if request.header("authorization") != Some("Bearer gh-token") {
            return Reply::json(401, json!({ "message": "Bad credentials" }));
        }
        assert!(
            request
                .path
                .starts_with("/api/v3/repos/org/app/actions/caches"),
            "{}",
            request.path
        );
        if request.method == "DELETE" {
            return Reply::new(204, "");
        }
        let entry = |id: usize| {
            let key = match id {
                2 => "setup-cuda-toolkit-linux-x64-ubuntu-24.04-12.6.3-network".to_owned(),
                3..=5 => format!(
                    "setup-cuda-1-compiled1-13.0.2-linux-x86_64-{:032x}-{id:08x}",
                    0
                ),
                _ => format!("setup-cuda-{}-libx-1-{id:032x}-0000000a", u8::from(id != 1)),
            };
            let used = format!(
                "{}-01-01T00:00:00Z",
                if id < 200 { 2100 - id / 100 } else { 2020 }
            );
            let git_ref = if id == 5 {
                "refs/pull/1/merge"
            } else {
                "refs/heads/main"
            };
            json!({ "id": id, "ref": git_ref, "key": key, "version": "v", "last_accessed_at": used, "created_at": used, "size_in_bytes": 1_000_000 })
        };
        let (page, size): (usize, usize) = (
            request.query["page"].parse().unwrap(),
            request.query["per_page"].parse().unwrap(),
        );
        let entries: Vec<_> = (0..250)
            .skip((page - 1) * size)
            .take(size)
            .map(entry)
            .collect();
        Reply::json(
            200,
            json!({ "total_count": 250, "actions_caches": entries }),
        )
    });
    let mut sandbox = Sandbox::new();
    sandbox
        .set("GITHUB_API_URL", format!("{}/api/v3", server.url()))
        .set("GITHUB_REPOSITORY", "org/app")
        .set("GITHUB_TOKEN", "gh-token");
    (sandbox, server)
}

#[test]
fn listing_pages_through_our_keys_alone() {
    let (mut sandbox, _server) = github();
    assert_eq!(
        sandbox
            .run("cache list --json")
            .json()
            .as_array()
            .unwrap()
            .len(),
        249
    );
    sandbox
        .set("GITHUB_TOKEN", "wrong")
        .run("cache list")
        .exits(1)
        .says("Bad credentials")
        .says("actions: read");
    sandbox
        .set("GITHUB_TOKEN", "")
        .run("cache list")
        .exits(2)
        .says("set GITHUB_TOKEN");
}

#[test]
fn a_malformed_api_url_is_named_without_its_password() {
    let (mut sandbox, _server) = github();
    sandbox
        .set("GITHUB_API_URL", "https://ci:secret@git hub.test/api/v3")
        .run("cache list")
        .exits(2)
        .says("`https://***@git hub.test/api/v3` is not an API URL");
}

#[test]
fn pruning_goes_by_age_size_or_format() {
    let (sandbox, server) = github();
    let deleted = |arguments: &str| -> Vec<usize> {
        sandbox.run(&format!("cache prune {arguments}")).ok();
        let deletions = server
            .take_requests()
            .into_iter()
            .filter(|request| request.method == "DELETE");
        deletions
            .map(|request| request.path.rsplit('/').next().unwrap().parse().unwrap())
            .collect()
    };
    assert_eq!(deleted("--unreadable"), [1, 3]);
    assert_eq!(
        deleted("--older-than 30d"),
        [vec![3], Vec::from_iter(200..250)].concat()
    );
    assert_eq!(deleted("--max-size 246MB"), [3, 248, 249]);
    assert_eq!(deleted("--max-size 0 --dry-run"), [0; 0]);
    assert_eq!(deleted(""), [3]);
}
