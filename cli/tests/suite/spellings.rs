//! One rule holds for every spelling of a command, and the standard packs know more than their examples.

#![cfg(unix)]

use crate::{files::project, scratch::Scratch};

#[test]
fn a_rule_is_written_once() {
    let scratch = project();
    let rules = r#"
prefix_rule(["pip", "install"], "forbidden")
prefix_rule(["docker-compose", "up"], "forbidden")
prefix_rule(["docker", "push"], "forbidden")
prefix_rule(["kubectl", "apply"], "forbidden")
prefix_rule(["npm", "publish"], "forbidden")
prefix_rule(["pip", "download"])
prefix_rule(["jest"])
prefix_rule(["git", "status"])
prefix_rule(["pip", "list"], effect = "read")
"#;
    scratch.write("../.config/execgate/config.toml", "profile = 'none'");
    scratch.write("../.config/execgate/rules/own.rules", rules);
    scratch.decides(
        r#"
        forbidden pip3 -q install a
        forbidden python3.12 -u -m pip install a
        forbidden .venv/bin/python -mpip install a
        forbidden uv pip install a
        forbidden docker compose -f a.yml up
        forbidden docker-compose up
        forbidden docker --context a image push b
        forbidden podman image push b
        forbidden oc -n a apply -f b
        forbidden yarn npm publish
        forbidden npx npm@11 publish
        forbidden corepack npm publish
        forbidden mise x node@22 -- npm publish
        forbidden rtk npm publish
        forbidden GIT_EDITOR='npm publish' git status
        forbidden export PAGER='npm publish'
        allow python3.12 -m pip download a
        allow pip3 list
        allow npx -y jest
        allow pnpm exec jest
        allow ./node_modules/.bin/jest
        allow rtk git status
        unmatched npx jest@1
        unmatched npx -p other jest
        unmatched npx git status
        unmatched uv run --with other pip download a
        unmatched ../other/node_modules/.bin/jest
        unmatched .venv/bin/git status
        unmatched .venv/bin/pip list
        unmatched python3 -m pip list
        unmatched LD_PRELOAD=a pip3 list
        "#,
    );
}

#[test]
fn a_patch_is_judged_by_the_files_that_it_names() {
    let scratch = project();
    let patch = |file: &str| {
        format!("diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-a\n+b\n")
    };
    scratch.write("ok.patch", patch("a.py"));
    scratch.write("guard.patch", patch(".claude/settings.json"));
    scratch.write("delete.patch", "--- a/notes.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-my only copy\n");
    scratch.write("link.patch", patch("l") + "new file mode 120000\n");
    scratch.decides(
        r#"
        allow git apply ok.patch
        allow git apply --check guard.patch
        forbidden git apply --check --apply guard.patch
        forbidden git apply guard.patch
        forbidden cd src && git apply < ../guard.patch
        unmatched git apply link.patch
        unmatched git show HEAD | git apply
        prompt git apply -R ok.patch
        prompt git apply delete.patch
        "#,
    );
}

#[test]
fn help_jobs_and_local_requests_need_no_prompt() {
    Scratch::new().decides(
        r#"
        allow git push --help
        allow gh repo delete --help
        allow ssh -V
        allow docker compose down --help
        prompt git commit -m --help --amend
        prompt ssh host --help
        unmatched docker run image --help
        unmatched yarn serve --help
        allow sleep 9 & kill $!
        allow sleep 9 & job=$!; kill -9 "$job"
        prompt sleep 9 & kill -- -$!
        prompt sleep 9 & job=$!; true && job=1; kill $job
        prompt kill $$
        prompt kill -9 -1
        allow curl -sf -H 'Accept: text/plain' localhost:3000/a
        unmatched curl -H example.com localhost
        unmatched curl 'example.com/%{http_code}' localhost
        unmatched curl localhost:8001/api/v1/secrets
        allow curl -X POST -H 'Content-Type: application/json' -d '{"a": 1}' localhost:3000/a
        prompt curl -d a=1 localhost example.com
        prompt curl -d @a.json localhost
        prompt curl -X DELETE localhost:9200/a
        unmatched git ship -h
        unmatched tox -e release
        prompt ninja -C build deploy
        allow gh api graphql -F n=1 -f query='query { viewer { login } }'
        prompt gh api graphql -F query=@a.graphql
        prompt gh api graphql -f query="$q"
        allow sed -i -e 's/a/b/' -e '2a text; w out' -e 3d a
        unmatched sed -i -e 's/a/b/' -e 'w out' a
        unmatched wipefs /dev/sda
        unmatched mkfs.ext4 disk.img
        forbidden mkfs.ext4 /dev/sda1
        "#,
    );
}

#[test]
fn an_unknown_tool_asks_by_its_verb() {
    Scratch::new().decides(
        r#"
        prompt acme destroy
        prompt acme --env prod cluster delete a
        prompt ./tools/acme db:reset
        prompt npx acme deploy
        prompt npm run deploy:prod
        unmatched acme list
        unmatched acme "$verb"
        unmatched python3 a.py --mode delete
        allow echo delete && ls deploy
        "#,
    );
}
