-- What botlog reads from a URL, as views with a row for each. The rules are those of src/model/url.

CREATE OR REPLACE TEMPORARY VIEW url_parts AS
SELECT
    url,
    page,
    regexp_extract(url, '^[^?]*', 0) AS path,
    regexp_extract(url, '^[^?;]*', 0) AS bare_path,
    regexp_extract(url, '[?](.*)', 1) AS query,
    -- A number, as in /v1.2, is no extension.
    CASE WHEN regexp_like(bare_path, '[.][0-9]+$') THEN ''
        ELSE regexp_extract(lower(bare_path), '[.]([a-z0-9]{1,11})$', 1)
    END AS extension,
    regexp_like(path, '(/load[.]php|/_next/image|/css[.]php|/js[.]php|[.]axd)$') OR extension IN (
        'css', 'js', 'mjs', 'png', 'jpg', 'jpeg', 'gif', 'webp', 'avif', 'svg', 'ico', 'bmp', 'tif', 'tiff', 'heic',
        'woff', 'woff2', 'ttf', 'otf', 'eot', 'mp4', 'webm', 'mov', 'mp3', 'ogg', 'wav', 'm4a', 'm3u8', 'map', 'wasm',
        'webmanifest', 'swf'
    ) AS is_asset,
    NOT is_asset AND extension IN (
        '', 'html', 'htm', 'shtml', 'xhtml', 'php', 'asp', 'aspx', 'jsp', 'cfm', 'cgi', 'pl', 'do', 'action'
    ) AS is_document
FROM (SELECT DISTINCT url, page FROM stored_hits WHERE url IS NOT NULL);

-- A section is the top folder, after any language folder.
CREATE OR REPLACE TEMPORARY VIEW url_sections AS
SELECT
    url,
    coalesce(nullif(regexp_extract(bare_path,
        '(?i)^/(af|am|ar|az|be|bg|bn|bs|ca|cs|cy|da|de|el|en|eo|es|et|eu|fa|fi|fr|ga|gl|gu|he|hi|hr|hu|hy|id|is|it|ja'
        || '|ka|kk|km|kn|ko|lt|lv|mk|ml|mn|mr|ms|mt|nb|ne|nl|nn|no|pa|pl|pt|ro|ru|si|sk|sl|sq|sr|sv|sw|ta|te|th|tl|tr'
        || '|uk|ur|uz|vi|zh)([-_]([a-z]{2}|[a-z]{4}))?/',
    0), ''), '/') AS root,
    regexp_extract(substr(bare_path, length(root) + 1), '^([^/]+)/', 1) AS folder,
    length(folder) - length(translate(folder, '0123456789', '')) AS digits,
    length(folder) - length(replace(folder, '%', '')) AS escapes,
    digits = length(folder)
        OR digits - 2 * escapes >= 3
        OR length(folder) - 2 * least(escapes, floor(length(folder) / 3)) > 32
        OR folder LIKE '%-%-%-%' AS is_variable,
    CASE
        WHEN folder = '' THEN root
        WHEN NOT is_variable THEN root || folder || '/'
        WHEN root = '/' AND bare_path <> '/' || folder || '/' THEN '/*/'
        ELSE root
    END AS section
FROM url_parts;

-- A probe is a path that scanners try. An attack is a probe that no page would link to.
CREATE OR REPLACE TEMPORARY VIEW url_probes AS
SELECT
    *,
    -- What may follow a name in its segment, as in phpinfo2.php, .env~ and adminer-4.8.1.
    '(?:[.;%~0-9][^/]*|[-_][0-9][^/]*[.][^/]*|[^/]*[.]php)?(?:/+|$)' AS ending,
    '[.](env|git|svn|hg|aws|ssh|ds_store|htaccess|htpasswd|vscode|idea|docker)' AS hidden_files,
    regexp_like(path, '/[.][.](/|$)|[.][.]%(2F|5C|3B|252[Ff]|255[Cc])|%(2F|5C)[.][.]')
        OR regexp_like(path, '/(?i:' || hidden_files || '|id_rsa|wp-config|eval-stdin)' || ending)
        OR regexp_like(regexp_extract(path, '/(?i:etc)' || ending || '(.*)', 1), '^(?i:passwd)' || ending)
    AS is_attack,
    is_attack
        OR extension IN ('sql', 'bak', 'swp', 'env', 'old', 'ini', 'pem')
        OR regexp_like(url, '^/[?]author=[0-9]+$')
        OR regexp_like(path, '(?i)/' || hidden_files)
        OR (regexp_like(path, '(?i)^/+(owa|autodiscover)(/|$)') AND lower(path) <> '/autodiscover/autodiscover.xml')
        OR regexp_like(bare_path, '(?i)^/+(actuator|cgi-bin)/*$')
        OR regexp_like(path,
            '/(?i:(wp-login|xmlrpc|shell|alfa|c99|r57|wso|admin|config)[.]php|wp-admin|wlwmanifest|phpmyadmin|phpinfo'
            || '|phpunit|adminer|boaform|hnap1|server-status|_ignition|config[.]json|web[.]config)' || ending)
        OR regexp_like(regexp_extract(path, '/(?i:manager)' || ending || '(.*)', 1), '^(?i:html)' || ending)
        OR regexp_like(regexp_extract(path, '/(?i:solr)' || ending || '(.*)', 1), '^(?i:admin)' || ending)
        OR regexp_like(regexp_extract(path, '/(?i:cgi-bin)' || ending || '(.*)', 1), '^(?i:luci)' || ending)
        OR regexp_like(regexp_extract(path, '/(?i:actuator)' || ending || '(.*)', 1),
            '^(?i:auditevents|beans|configprops|dump|env|gateway|health|heapdump|httptrace|info|jolokia|logfile|loggers'
            || '|mappings|metrics|prometheus|threaddump)' || ending)
        OR (regexp_like(path, '(?i)^/+cgi-bin(/|$)') AND extension LIKE 'php%')
        OR (regexp_like(path, '(?i)/backup[.][^/]*/*$') AND (extension LIKE 'php%' OR NOT is_document))
    AS is_probe
FROM url_parts;

CREATE OR REPLACE TEMPORARY VIEW url_kinds AS
SELECT
    url,
    regexp_like(path,
        '^/(favicon[.]|apple-touch-icon|[.]well-known/|(robots|ads|app-ads|llms|llms-full|humans|security)[.]txt'
        || '|sellers[.]json|browserconfig[.]xml|apple-app-site-association)'
    ) OR (path LIKE '/sitemap%' AND NOT is_document)
    OR lower(path) = '/autodiscover/autodiscover.xml' AS is_conventional,
    regexp_like(path, '^/+(wp-content|wp-includes|uploads|assets|static|css|js|img|fonts)/(.*/)?$') AS is_listing,
    -- Only segments of up to four words are searched, since longer ones are slugs.
    regexp_like(
        array_join(regexp_extract_all(replace(path, '/', ' /') || ' ', '/(?:[^-_. ]*[-_.]){0,3}[^-_. ]* ', 0), ''),
        '(?i)[-_./](api|ajax|graphql|json|rpc|webhooks?|callback|ipn|notify|cron|acme|healthz|healthcheck|readyz|livez'
        || '|metrics|feeds?|rss|websocket|ws|dav|webdav)[-_. ]'
    ) OR regexp_like(path,
        '(?i)/_*(rest|hooks?|ping|atom|socket)([./]|$)'
        || '|/_*health_*([-_./](check|live|ready|liveness|readiness|status|php|html|txt))?/*$'
    ) AS is_service,
    replace(replace(replace(replace(replace(replace(lower(regexp_extract(page, '[?](.*)', 1)),
        '%2f', '/'), '%3d', '='), '%26', '&'), '%20', ' '), '%2b', ' '), '+', ' ') AS plain_query,
    -- The two engines spell a backslash and a quote differently, so these are chr(92) and chr(39).
    contains(plain_query, '..' || chr(92) || '..' || chr(92)) OR regexp_like(plain_query,
        '[.][.]/[.][.]/|/etc/passwd|php://|file:///|<script|onerror=|[$][{]jndi:|union (all )?select |/[*][*]/'
        || '|(pg_sleep|select[(]sleep|and sleep|extractvalue)[(]|concat[(]0x|order by 1--|dbms_pipe[.]'
        || '|auto_prepend_file|call_user_func_array&|xdebug_session_start'
        || replace('|waitfor delay "|" or "1"="1|" or 1=1', '"', chr(39))
    ) AS has_injection,
    CASE
        WHEN is_asset THEN 'asset'
        WHEN is_conventional OR is_listing OR is_probe OR is_service OR has_injection THEN 'other'
        WHEN is_document THEN 'page'
        ELSE 'file'
    END AS kind
FROM url_probes;
