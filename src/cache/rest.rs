//! Lists and deletes our cache entries through GitHub's REST API. It never lists anyone else's.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Instant, SystemTime};

use octocrab::models::actions::{ActionsCacheItem, ActionsCacheList};
use octocrab::{FromResponse, Octocrab, map_github_error};
use reqwest::StatusCode;
use tokio::time::timeout;
use tracing::debug;

use super::compiled::CompiledEntry;
use super::{format, key};
use crate::base::error::{Error, Result};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::fetch::{block_on, innermost_cause};
use crate::request::Context;

const DEFAULT_API_URL: &str = "https://api.github.com";
const PAGE_SIZE: u8 = 100;
/// Ends the listing if a server never gives a last page.
const MOST_PAGES: u32 = 10_000;

pub struct RepositoryCache<'a> {
    github: Octocrab,
    /// The API's path for the repository's cache entries.
    caches_path: String,
    context: &'a Context<'a>,
}

/// One request, for the debug log. Octocrab's typed calls hide the status, so we use its raw ones.
struct Call {
    label: String,
    start: Instant,
}

pub struct CacheEntry {
    id: i64,
    pub key: String,
    pub git_ref: Option<String>,
    pub size: u64,
    pub last_used: SystemTime,
    /// Whether this release reads its format.
    pub is_readable: bool,
    /// Whether its job has since saved other results of nvcc on the same ref.
    pub is_superseded: bool,
}

impl<'a> RepositoryCache<'a> {
    /// The runner's variables stand in for an argument that is `None`.
    pub fn connect(
        repository: Option<&str>,
        api_url: Option<&str>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let vars = context.vars;
        let repository = repository.or(vars.get("GITHUB_REPOSITORY"));
        let Some(caches_path) = repository.and_then(caches_path_of) else {
            return Err(Error::request("no repository is named")
                .hint("write `--repo OWNER/NAME`, or set GITHUB_REPOSITORY"));
        };
        let Some(token) = usable_token(vars) else {
            return Err(Error::request("there is no usable token for GitHub's API")
                .hint("set GITHUB_TOKEN; deleting needs `actions: write`"));
        };
        let api_url = api_url.or(vars.get("GITHUB_API_URL"));
        Ok(Self {
            github: api_client(api_url.unwrap_or(DEFAULT_API_URL), token, context)?,
            caches_path,
            context,
        })
    }

    /// Our entries, the most recently used first.
    pub fn entries(&self) -> Result<Vec<CacheEntry>> {
        let mut entries = Vec::new();
        let mut seen = 0;
        for number in 1..=MOST_PAGES {
            let page = self.page(number)?;
            if page.actions_caches.is_empty() {
                break;
            }
            seen += page.actions_caches.len() as i64;
            entries.extend(page.actions_caches.into_iter().filter_map(CacheEntry::of));
            if seen >= page.total_count {
                break;
            }
        }
        mark_superseded(&mut entries);
        entries.sort_by_key(|entry| Reverse(entry.last_used));
        Ok(entries)
    }

    fn page(&self, number: u32) -> Result<ActionsCacheList> {
        let path = &self.caches_path;
        // The default order is by last use, which running jobs change between two pages.
        let route = format!(
            "{path}?key={}&sort=created_at&direction=asc&per_page={PAGE_SIZE}&page={number}",
            key::STEM
        );
        let call = Call::start(format!("GET {path} (page {number})"));
        self.wait_for(&call, async {
            let response = self.github._get(route).await?;
            call.log_status(response.status());
            ActionsCacheList::from_response(map_github_error(response).await?).await
        })
    }

    pub fn delete(&self, entry: &CacheEntry) -> Result<()> {
        let path = format!("{}/{}", self.caches_path, entry.id);
        let call = Call::start(format!("DELETE {path}"));
        self.wait_for(&call, async {
            let response = self.github._delete(path, None::<&()>).await?;
            call.log_status(response.status());
            let was_evicted_meanwhile = response.status() == StatusCode::NOT_FOUND;
            if !was_evicted_meanwhile {
                map_github_error(response).await?;
            }
            Ok(())
        })
    }

    fn wait_for<T>(
        &self,
        call: &Call,
        work: impl Future<Output = octocrab::Result<T>>,
    ) -> Result<T> {
        let outcome = block_on(async {
            match timeout(self.context.settings.timeout, work).await {
                Ok(answer) => answer.map_err(api_error),
                Err(_) => Err(Error::unreachable("GitHub's API did not answer").hint("try again")),
            }
        });
        outcome.inspect_err(|error| call.log_failure(error))
    }
}

impl Call {
    fn start(label: String) -> Self {
        Self {
            label,
            start: Instant::now(),
        }
    }

    fn log_status(&self, status: StatusCode) {
        let elapsed = self.start.elapsed();
        debug!("{} got {status} in {elapsed:.1?}", self.label);
    }

    fn log_failure(&self, error: &Error) {
        let elapsed = self.start.elapsed();
        debug!("{} failed after {elapsed:.1?}: {error}", self.label);
    }
}

/// `entries` must have the oldest first.
fn mark_superseded(entries: &mut [CacheEntry]) {
    let mut seen = HashSet::new();
    for entry in entries.iter_mut().rev() {
        if let Some(name) = CompiledEntry::name_in(&entry.key) {
            entry.is_superseded = !seen.insert((name.to_owned(), entry.git_ref.clone()));
        }
    }
}

/// `None` unless `repository` is `OWNER/NAME`.
fn caches_path_of(repository: &str) -> Option<String> {
    let (owner, name) = text::unquoted(repository).split_once('/')?;
    if !is_valid_name(owner) || !is_valid_name(name) {
        return None;
    }
    Some(format!("/repos/{owner}/{name}/actions/caches"))
}

/// Whether an owner's or a repository's name is safe as one segment of a URL's path.
fn is_valid_name(name: &str) -> bool {
    let is_only_dots = name.chars().all(|c| c == '.');
    key::is_safe_in_url(name) && !is_only_dots
}

impl CacheEntry {
    /// `None` if the entry is not ours, or its size or time is negative.
    fn of(listed: ActionsCacheItem) -> Option<Self> {
        let format = key::format_of(&listed.key)?;
        let size = u64::try_from(listed.size_in_bytes).ok()?;
        let last_used = u64::try_from(listed.last_accessed_at.as_second()).ok()?;
        Some(Self {
            id: listed.id,
            key: listed.key,
            git_ref: listed.r#ref,
            size,
            last_used: files::timestamp(last_used),
            is_readable: format == format::VERSION,
            is_superseded: false,
        })
    }
}

/// The token, if there is one that can go in a header.
fn usable_token(vars: &Vars) -> Option<&str> {
    let token = vars.get("GH_TOKEN").or(vars.get("GITHUB_TOKEN"))?.trim();
    if !token.chars().all(|c| c.is_ascii_graphic()) {
        return None;
    }
    Some(token)
}

fn api_client(api_url: &str, token: &str, context: &Context) -> Result<Octocrab> {
    let client = context.fetcher.client()?;
    // Octocrab starts a task, so it must be built inside the runtime.
    block_on(async {
        let Ok(builder) = Octocrab::builder().base_uri(api_url.trim_end_matches('/')) else {
            let shown = text::without_secrets(api_url);
            return Err(Error::request(format!("`{shown}` is not an API URL"))
                .hint("for Enterprise Server, write https://HOST/api/v3"));
        };
        builder
            .personal_token(token)
            .build_with_reqwest(client)
            .map_err(api_error)
    })
}

fn api_error(error: octocrab::Error) -> Error {
    if let octocrab::Error::GitHub { source, .. } = &error {
        let status = source.status_code;
        let message = format!("GitHub's API answered {status}: {}", source.message);
        return Error::unreachable(message).status(status.as_u16()).hint(
            "check the repository's name, and that the token has `actions: read`, \
             or `actions: write` to delete",
        );
    }
    let cause = innermost_cause(&error);
    let first_line = cause.lines().next().unwrap_or_default();
    Error::unreachable(format!("cannot use GitHub's API: {first_line}"))
        .hint("check the network and `--api-url`")
}
