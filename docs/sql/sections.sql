-- Crawl budget by section of the site.
SELECT bot, host, section, count(*) AS hits, coalesce(sum(bytes), 0) AS bytes, count(DISTINCT url) AS urls
FROM hits JOIN url_sections USING (url)
GROUP BY bot, host, section
ORDER BY hits DESC, bot, host NULLS FIRST, section;
