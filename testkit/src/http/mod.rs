//! A minimal HTTP/1.1. Tests need replies that stall or break off, which frameworks cannot send.

mod reply;
mod request;

pub use self::reply::Reply;
pub use self::request::Request;
