//! Lists and deletes our entries through GitHub's REST API.

use std::time::SystemTime;

use octocrab::Octocrab;

use super::{format, key};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::fetch::block_on;
use crate::request::Context;

const PAGE: u8 = 100;

pub struct Repository<'a> {
    github: Octocrab,
    owner: String,
    name: String,
    context: &'a Context<'a>,
}

pub struct CacheEntry {
    id: i64,
    pub key: String,
    pub git_ref: Option<String>,
    pub size: u64,
    pub last_used: SystemTime,
    /// Whether this release reads its format.
    pub is_readable: bool,
}

impl<'a> Repository<'a> {
    pub fn connect(
        repository: Option<&str>,
        api_url: Option<&str>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let vars = context.vars;
        let named = repository
            .or(vars.get("GITHUB_REPOSITORY"))
            .and_then(|name| text::unquoted(name).split_once('/'));
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let (owner, name) = named
            .filter(|(owner, name)| is_name(owner) && is_name(name))
            .ok_or_else(|| {
                Error::request("no repository is named")
                    .hint("write `--repo OWNER/NAME`, or set GITHUB_REPOSITORY")
            })?;
        let token = vars
            .get("GH_TOKEN")
            .or(vars.get("GITHUB_TOKEN"))
            .map(str::trim);
        let token = token
            .filter(|token| token.chars().all(|c| c.is_ascii_graphic()))
            .ok_or_else(|| {
                Error::request("there is no usable token for GitHub's API")
                    .hint("set GITHUB_TOKEN; deleting needs `actions: write`")
            })?;
        let api_url = api_url
            .or(vars.get("GITHUB_API_URL"))
            .unwrap_or("https://api.github.com");
        let bad_url = |_| {
            Error::request(format!("`{api_url}` is not an API URL"))
                .hint("for Enterprise Server, write https://HOST/api/v3")
        };
        let client = context.fetcher.client()?;
        // The client starts a task, so it is made inside the runtime.
        let github = block_on(async {
            let builder = Octocrab::builder()
                .base_uri(api_url.trim_end_matches('/'))
                .map_err(bad_url)?;
            builder
                .personal_token(token)
                .build_with_reqwest(client)
                .map_err(failure)
        })?;
        Ok(Self {
            github,
            owner: owner.to_owned(),
            name: name.to_owned(),
            context,
        })
    }

    fn call<T>(&self, request: impl Future<Output = octocrab::Result<T>>) -> Result<T> {
        block_on(async {
            let answer = tokio::time::timeout(self.context.settings.timeout, request).await;
            answer
                .map_err(|_| Error::unreachable("GitHub's API did not answer").hint("try again"))?
                .map_err(failure)
        })
    }

    /// Our entries, the most recently used first.
    pub fn entries(&self) -> Result<Vec<CacheEntry>> {
        let (actions, mut all, mut seen) = (self.github.actions(), Vec::<CacheEntry>::new(), 0);
        for page in 1..=10_000u32 {
            // By creation, since jobs that run meanwhile reorder the default, which is by use.
            let request = actions
                .list_repo_caches(&self.owner, &self.name)
                .key(key::STEM)
                .sort("created_at")
                .direction("asc");
            let list = self.call(request.per_page(PAGE).page(page).send())?;
            seen += list.actions_caches.len();
            let is_last = list.actions_caches.is_empty() || seen as i64 >= list.total_count;
            all.extend(list.actions_caches.into_iter().filter_map(|item| {
                Some(CacheEntry {
                    id: item.id,
                    is_readable: key::format_of(&item.key)? == format::VERSION,
                    git_ref: item.r#ref,
                    size: item.size_in_bytes.try_into().ok()?,
                    last_used: files::timestamp(item.last_accessed_at.as_second().try_into().ok()?),
                    key: item.key,
                })
            }));
            if is_last {
                break;
            }
        }
        all.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        Ok(all)
    }

    pub fn delete(&self, entry: &CacheEntry) -> Result<()> {
        match self.call(
            self.github
                .actions()
                .delete_repo_cache(&self.owner, &self.name, entry.id),
        ) {
            // It was evicted meanwhile.
            Err(error) if error.is_not_found() => Ok(()),
            other => other,
        }
    }
}

fn failure(error: octocrab::Error) -> Error {
    let hint = "check the repository's name, and that the token has `actions: read`, or `actions: write` to delete";
    match error {
        octocrab::Error::GitHub { source, .. } => {
            let message = format!(
                "GitHub's API answered {}: {}",
                source.status_code, source.message
            );
            Error::unreachable(message)
                .status(source.status_code.as_u16())
                .hint(hint)
        }
        other => {
            let causes = std::iter::successors(Some(&other as &dyn std::error::Error), |cause| {
                cause.source()
            });
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            let message = format!(
                "cannot use GitHub's API: {}",
                cause.lines().next().unwrap_or_default()
            );
            Error::unreachable(message).hint("check the network and `--api-url`")
        }
    }
}
