//! git's own commands, judged by the repository that they run in.

use crate::files::project;

#[test]
fn git_is_judged_by_its_repository() {
    let scratch = project();
    scratch.sh("git switch -qc other; git add -f data; git commit -qm data; git switch -q main; git branch plain");
    scratch.decides("allow git switch other\nallow git checkout plain");
    scratch.write("data/dev.db", "newer");
    scratch.decides("prompt git switch other\nprompt git checkout other\nallow git switch plain");

    scratch
        .sh("git config filter.lfs.clean 'git-lfs clean -- %f'; git config core.fsmonitor false");
    scratch.decides("allow git status");
    scratch.sh("git init -q --bare vendored; git -C vendored config diff.external ./run");
    scratch.decides(
        "allow git log\nunmatched git -C vendored log\nunmatched cd vendored/refs && git log",
    );
    scratch.sh("git remote add origin https://me@example.com/a.git");
    scratch.decides("allow git remote -v\nallow git config remote.origin.url");
    scratch.sh(
        "git config --global url.https://me:made-up@example.com/.insteadOf https://example.com/",
    );
    scratch.decides(
        "unmatched git remote -v\nunmatched git ls-remote\nallow git config remote.origin.url",
    );
    scratch.sh("rm ~/.gitconfig; git remote set-url origin https://me:made-up@example.com/a.git");
    scratch.decides(
        "allow git status\nunmatched git remote -v\nunmatched git -C . remote get-url origin\nunmatched git config remote.origin.url",
    );
    scratch.sh("git config core.fsmonitor ./run");
    scratch.decides("unmatched git status");
}

#[test]
fn unfetched_commits_may_overwrite_an_ignored_file() {
    let scratch = project();
    scratch.sh("git branch plain; git remote add origin .; git fetch -q");
    scratch.decides(
        "
        unmatched git pull
        unmatched git pull --ff-only origin main
        unmatched git fetch && git merge origin/main
        unmatched git fetch; git switch new
        allow git fetch && git switch plain
        allow git merge origin/main
        ",
    );
    scratch.sh("rm -r .env data");
    scratch.decides("allow git pull\nallow git fetch && git merge origin/main");
}

#[test]
fn with_a_damaged_index_no_file_is_saved() {
    let scratch = project();
    scratch.decides("allow rm a.py");
    let mut index = scratch.read(".git/index");
    // The number of its entries.
    index[8..12].fill(0xff);
    scratch.write(".git/index", index);
    scratch.decides("prompt rm a.py");
}

#[test]
fn a_revert_or_a_range_may_bring_back_an_ignored_file() {
    let scratch = project();
    scratch.sh("git add -f .env; git commit -qm track; echo B=1 >> .env");
    scratch.decides("repair git diff-files -p\nrepair git diff-index -p HEAD");
    scratch.sh("git rm -qf --cached .env; git commit -qm untrack");
    scratch.decides(
        "prompt git revert HEAD\nunmatched git cherry-pick HEAD~2..HEAD\nallow git revert HEAD~1",
    );
}

#[test]
fn git_would_clear_away_what_stands_in_a_tracked_files_place() {
    let scratch = project();
    scratch.sh("git init -q lib; git -C lib commit -q --allow-empty -m a; echo 1 > lib/b");
    scratch.sh("git add lib; git commit -qm submodule");
    scratch.decides("allow git stash\nallow git checkout a.py");
    scratch.sh("rm a.py; mkdir a.py; echo work > a.py/new");
    scratch.decides(
        "prompt git stash
         prompt git stash push a.py
         prompt git checkout a.py
         allow git stash push b.py
         allow git add -u",
    );
    scratch.sh("git rm -q --cached a.py");
    scratch.decides("prompt git stash");
    scratch.sh("rm -r a.py src; git checkout HEAD a.py; echo work > src");
    scratch.decides(
        "prompt git stash -m wip
         prompt git checkout src/auth.py
         prompt git stash push src
         allow git stash push b.py",
    );
}

#[test]
fn a_merge_may_stash_by_itself() {
    let scratch = project();
    scratch.sh("git branch topic; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; mkdir lib");
    scratch.sh("echo work >> a.py; mkdir -p drafts/a.py; echo work > drafts/a.py/new");
    scratch.decides("allow git merge --autostash topic\nallow git stash");
    scratch.sh("git rm -qf src/auth.py; mkdir -p src/auth.py; echo work > src/auth.py/new");
    scratch.decides("prompt git merge --autostash topic\nprompt git merge topic\nprompt git pull");
    scratch.sh("rm -r src; echo work > src");
    scratch.decides("prompt git merge topic");
}

#[test]
fn a_stash_or_a_merge_resets_changes_that_git_overlooks() {
    let scratch = project();
    scratch.sh("git update-index --assume-unchanged a.py; git branch topic");
    scratch.decides("allow git stash\nallow git merge topic");
    scratch.sh("echo work >> a.py");
    scratch.decides("prompt git stash\nprompt git stash -u\nprompt git merge topic");
}

#[test]
fn a_stash_may_bring_back_an_ignored_file() {
    let scratch = project();
    scratch.decides("allow git stash pop");
    scratch.sh("git add -f .env; git stash -q; echo work >> a.py; git stash -q");
    scratch.decides("allow git stash pop 1\nallow git stash apply 1");
    scratch.sh("echo A=2 > .env");
    scratch.decides("prompt git stash pop 1\nprompt git stash apply 'stash@{1}'");
    scratch.sh("git tag kept 'stash@{1}'; git stash drop -q 1");
    scratch.decides("allow git stash pop\nprompt git stash apply kept");
}

#[test]
fn the_rest_of_a_rebase_may_bring_back_an_ignored_file() {
    for (start, action) in
        [("rebase other", "rebase"), ("switch other; git cherry-pick @{-1}~ @{-1}", "cherry-pick")]
    {
        let scratch = project();
        scratch.sh("git switch -qc other; echo 1 > a.py; git commit -qam one; git switch -q -");
        scratch.sh("echo 2 > a.py; git commit -qam two; git add -f .env; git commit -qm three");
        scratch.sh(&format!("git {start} || git add a.py"));
        scratch.decides(&format!("allow git {action} --continue"));
        scratch.sh("echo A=2 > .env");
        scratch.decides(&format!("prompt git {action} --continue"));
    }
}

#[test]
fn a_file_that_takes_a_folders_place_takes_its_ignored_files_too() {
    let scratch = project();
    scratch.sh("git switch -qc topic; git rm -qr src; rm -rf src; echo 1 > src; git add src");
    scratch.sh("git commit -qm file; git switch -q -");
    scratch.decides("allow git switch topic\nallow git merge topic");
    scratch.sh("echo A=2 > src/.env");
    scratch
        .decides("prompt git switch topic\nprompt git merge topic\nprompt git cherry-pick topic");
    scratch.sh("mkdir src/local; mv src/.env src/local");
    scratch.decides("prompt git switch topic");
}

#[test]
fn a_merge_follows_a_renamed_folder_onto_an_ignored_file() {
    let scratch = project();
    scratch.sh(
        "rm -r .env data; git switch -qc topic; mkdir src/data; echo 1 | tee src/.env src/data/a",
    );
    scratch.sh("git add -f src/.env src/data; git commit -qm new; git switch -q -");
    scratch.sh("git mv src lib; git commit -qm rename; mkdir lib/data; echo work > lib/data/b");
    scratch.decides("allow git merge topic");
    scratch.sh("echo A=2 > lib/.env");
    scratch.decides("prompt git merge topic\nprompt git cherry-pick topic\nallow git switch topic");
    scratch.sh("mv lib/.env lib/data/a");
    scratch.decides("prompt git merge topic");
}
