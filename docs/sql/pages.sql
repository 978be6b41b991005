-- The rows of `botlog pages` for the URLs that bots asked for.
WITH believed AS (
    SELECT
        *,
        -- An unverified claim is doubted if the log shows its address, and the bot has been verified elsewhere.
        verdict = 'verified' OR hidden IS NOT NULL OR NOT bool_or(verdict = 'verified') OVER (PARTITION BY bot)
            AS is_believed
    FROM hits
),
searched AS (
    SELECT *, is_believed AND purpose IN ('search', 'ai-search') AND operator IS NOT NULL AS is_search
    FROM believed
    WHERE url IS NOT NULL
),
ranked AS (
    SELECT
        *,
        -- A request that the client gave up on (460, 499) is the last only if there is no other.
        row_number() OVER (
            PARTITION BY host, page
            ORDER BY is_search DESC, status IN (460, 499), time DESC, part DESC, part_row DESC
        ) = 1 AS is_last
    FROM searched
),
pages AS (
    SELECT
        host,
        min(url) AS url,
        count(*) FILTER (WHERE is_believed AND bot = 'Googlebot') AS googlebot_hits,
        count(*) FILTER (WHERE is_search) AS search_hits,
        count(*) FILTER (WHERE is_believed AND purpose IN ('ai-training', 'ai-search', 'ai-assistant')) AS ai_hits,
        count(*) FILTER (WHERE is_believed AND purpose = 'ai-assistant') AS assistant_hits,
        count(*) AS bot_hits,
        min(time) FILTER (WHERE is_search) AS first_crawl,
        max(time) FILTER (WHERE is_search AND is_last) AS last_crawl,
        max(CASE WHEN status = 1000 THEN 0 ELSE status END) FILTER (WHERE is_search AND is_last) AS last_crawl_status
    FROM ranked
    GROUP BY host, page
)
SELECT
    host, url, kind, googlebot_hits, search_hits, ai_hits, assistant_hits, bot_hits,
    first_crawl, last_crawl, last_crawl_status
FROM pages JOIN url_kinds USING (url)
ORDER BY bot_hits DESC, host NULLS FIRST, url;
