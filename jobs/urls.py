from django.urls import path

from jobs import views
from jobs.lifecycle import cancel_job, kill_job, reject_job, resume_job

urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/<str:global_id>/", views.detail, name="job"),
    path("jobs/<str:global_id>/log/", views.log_tail, name="job-log"),
    path("jobs/<str:global_id>/log.txt", views.log_file, name="job-log-file"),
    path("jobs/<str:global_id>/resume/", views.steer, {"action": resume_job}, name="resume-job"),
    path("jobs/<str:global_id>/reject/", views.steer, {"action": reject_job}, name="reject-job"),
    path("jobs/<str:global_id>/cancel/", views.steer, {"action": cancel_job}, name="cancel-job"),
    path("jobs/<str:global_id>/kill/", views.steer, {"action": kill_job}, name="kill-job"),
    path("resources/<str:global_id>/jobs/", views.resource_jobs, name="resource-jobs"),
]
