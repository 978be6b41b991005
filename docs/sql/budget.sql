-- Crawl budget: what each bot's requests to each host went to. A request without a URL counts only in hits.
WITH classed AS (
    SELECT
        bot, host, url, bytes,
        CASE
            WHEN url IS NULL THEN NULL
            WHEN is_error THEN 'errors'
            WHEN status BETWEEN 300 AND 399 AND status <> 304 THEN 'redirects'
            WHEN is_asset THEN 'assets'
            WHEN query <> '' OR bare_path <> path THEN 'parameters'
            ELSE 'pages'
        END AS class
    FROM hits LEFT JOIN url_parts USING (url)
)
SELECT
    bot,
    host,
    count(*) AS hits,
    coalesce(sum(bytes) FILTER (WHERE url IS NOT NULL), 0) AS bytes,
    count(DISTINCT url) AS urls,
    count(*) FILTER (WHERE class = 'pages') AS pages,
    count(*) FILTER (WHERE class = 'parameters') AS parameters,
    count(*) FILTER (WHERE class = 'assets') AS assets,
    count(*) FILTER (WHERE class = 'redirects') AS redirects,
    count(*) FILTER (WHERE class = 'errors') AS errors
FROM classed
GROUP BY bot, host
ORDER BY hits DESC, bot, host NULLS FIRST;
