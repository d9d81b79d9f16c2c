//! Parses, compares and prints versions with the semver crate, some of them malformed.
use semver::{Version, VersionReq};

const VERSIONS: &str = "1.2.3 0.1.0-alpha.1 0.1.0-alpha.beta 2.0.0+build.5 1.2.3-rc.1+a.long.build.name 1.2 01.2.3 1.2.x";
const REQUIREMENTS: &str = "^1.2;~0.1.0-alpha;>=1.0.0, <2;=1.2.3;*;1.*;>1.2.3 4;^";

#[no_mangle]
pub extern "C" fn run() -> usize {
    let mut text = String::new();
    let mut versions = Vec::new();
    for word in VERSIONS.split(' ') {
        match Version::parse(word) {
            Ok(version) => versions.push(version),
            Err(error) => text += &error.to_string(),
        }
    }
    versions.sort();
    for word in REQUIREMENTS.split(';') {
        match VersionReq::parse(word) {
            Ok(wanted) => {
                for version in versions.iter().filter(|version| wanted.matches(version)) {
                    text += &format!("{wanted}: {version}\n");
                }
            }
            Err(error) => text += &error.to_string(),
        }
    }
    text.len()
}

#[cfg(not(target_arch = "wasm32"))]
fn main() {
    println!("{}", run());
}
