//! Which URLs go past the proxy. dist/no-proxy.js has the same rule, and tests/no_proxy.json holds
//! the cases for both.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

/// Like the runner, we use no proxy for loopback.
const LOOPBACK: &str = "127.0.0.0/8,::1";

pub fn exempts(no_proxy: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let host = host.trim_matches(['[', ']']).trim_end_matches('.');
    let port = url.port_or_known_default().unwrap_or_default().to_string();
    let entries = format!("{LOOPBACK},{no_proxy}").to_lowercase();
    for entry in entries.split(|c: char| c == ',' || c == ';' || c.is_whitespace()) {
        let (pattern, entry_port) = split_port(entry);
        if entry_port.is_none_or(|entry_port| entry_port == port) && matches(pattern, host) {
            return true;
        }
    }
    host == "localhost"
}

/// A bare IPv6 address has colons, but no port.
fn split_port(entry: &str) -> (&str, Option<&str>) {
    match entry.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (entry, None),
    }
}

fn matches(pattern: &str, host: &str) -> bool {
    let pattern = pattern.trim_matches(['[', ']']).trim_end_matches('.');
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = pattern.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    if let Ok(exact) = pattern.parse::<IpAddr>() {
        return address == Some(exact);
    }
    if let Some(start) = pattern.strip_suffix('*') {
        return host.starts_with(start);
    }
    if let Some(end) = pattern.strip_prefix('*')
        && !end.starts_with('.')
    {
        return host.ends_with(end);
    }
    // With a leading dot on both sides, a suffix can only match whole labels.
    let domain = pattern.trim_start_matches(['*', '.']);
    address.is_none() && !domain.is_empty() && format!(".{host}").ends_with(&format!(".{domain}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_cases_hold() {
        let cases = include_str!("../../tests/no_proxy.json");
        let cases: Vec<(String, String, String)> = serde_json::from_str(cases).unwrap();
        for (no_proxy, url, route) in cases {
            let is_direct = exempts(&no_proxy, &url.parse().unwrap());
            assert_eq!(is_direct, route == "direct", "{no_proxy} {url}");
        }
    }
}
